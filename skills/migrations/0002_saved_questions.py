import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("skills", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="SavedQuestion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("text", models.CharField(max_length=500, unique=True, verbose_name="question")),
                (
                    "skill",
                    models.ForeignKey(
                        blank=True,
                        help_text="Leave it empty if no skill should take it.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="skills.skill",
                        verbose_name="right skill",
                    ),
                ),
            ],
            options={
                "verbose_name": "test question",
                "verbose_name_plural": "test questions",
                "ordering": ["id"],
            },
        ),
    ]
