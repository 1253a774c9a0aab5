import django.core.validators
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0002_built_in_agents"),
    ]

    operations = [
        migrations.CreateModel(
            name="IntranetHost",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        help_text="Anyone who can ask a research agent can then read this host's pages.",
                        max_length=255,
                        unique=True,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^([\\w.-]+|\\[[0-9A-Fa-f:]+\\])(:\\d{1,5})?\\Z",
                                "Enter a host's name or address, with a port if you like, and no http://.",
                            )
                        ],
                        verbose_name="host",
                    ),
                ),
            ],
            options={
                "verbose_name": "allowed intranet host",
                "verbose_name_plural": "allowed intranet hosts",
                "ordering": ["name"],
            },
        ),
        migrations.AddField(
            model_name="agent",
            name="criteria",
            field=models.JSONField(blank=True, default=list, verbose_name="criteria"),
        ),
        migrations.AddField(
            model_name="agent",
            name="critic_prompt",
            field=models.TextField(blank=True, verbose_name="critic's prompt"),
        ),
        migrations.AddField(
            model_name="agent",
            name="critique_rounds",
            field=models.PositiveSmallIntegerField(
                default=2,
                validators=[django.core.validators.MaxValueValidator(5)],
                verbose_name="rounds of critique",
            ),
        ),
        migrations.AddField(
            model_name="agent",
            name="length_limit",
            field=models.PositiveIntegerField(
                blank=True,
                help_text="As X counts: a Hangul syllable or an emoji is 2, and a link 23.",
                null=True,
                validators=[django.core.validators.MinValueValidator(1)],
                verbose_name="length limit",
            ),
        ),
        migrations.AddField(
            model_name="agent",
            name="masks_numbers",
            field=models.BooleanField(
                default=False,
                help_text="Resident registration, card and phone numbers reach the model as asterisks, so it cannot pass them to a tool either.",
                verbose_name="masks personal numbers",
            ),
        ),
        migrations.AddField(
            model_name="agent",
            name="strategy",
            field=models.CharField(
                choices=[
                    ("answer", "Answer, with skills and tools"),
                    ("reflection", "Write, critique, rewrite"),
                ],
                default="answer",
                max_length=16,
                verbose_name="way of working",
            ),
        ),
    ]
