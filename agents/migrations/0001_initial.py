import django.core.validators
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("skills", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="ChatModel",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100, unique=True, verbose_name="name")),
                (
                    "base_url",
                    models.CharField(
                        help_text="The part before /chat/completions. It usually ends in /v1.",
                        max_length=500,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^https?://[^\\s/@?#]+(/[^\\s?#]*)?\\Z", "Enter a valid URL."
                            )
                        ],
                        verbose_name="base URL",
                    ),
                ),
                ("model", models.CharField(blank=True, max_length=200, verbose_name="model id")),
                ("encrypted_key", models.TextField(blank=True, editable=False)),
                (
                    "context_length",
                    models.PositiveIntegerField(
                        default=128000,
                        help_text="In tokens. Ollama silently drops what does not fit, so give its real size.",
                        validators=[django.core.validators.MinValueValidator(512)],
                        verbose_name="context length",
                    ),
                ),
                (
                    "max_tokens",
                    models.PositiveIntegerField(
                        default=4096,
                        help_text="In tokens.",
                        validators=[django.core.validators.MinValueValidator(1)],
                        verbose_name="longest reply",
                    ),
                ),
                (
                    "max_tokens_field",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("max_tokens", "max_tokens"),
                            ("max_completion_tokens", "max_completion_tokens"),
                        ],
                        help_text="Leave it empty to choose by the URL.",
                        max_length=30,
                        verbose_name="name of that limit",
                    ),
                ),
                (
                    "extra_body",
                    models.JSONField(
                        blank=True,
                        default=dict,
                        help_text='Sent with every request, such as {"temperature": 0.2}.',
                        verbose_name="extra body fields",
                    ),
                ),
                (
                    "thinks_first",
                    models.BooleanField(
                        default=False,
                        help_text="The check_model command says when this is needed.",
                        verbose_name="replies start inside a think block",
                    ),
                ),
            ],
            options={
                "verbose_name": "chat model",
                "verbose_name_plural": "chat models",
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Agent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.SlugField(
                        help_text="Callers choose the agent by this name.",
                        max_length=64,
                        unique=True,
                        verbose_name="name",
                    ),
                ),
                ("prompt", models.TextField(blank=True, verbose_name="system prompt")),
                ("uses_skills", models.BooleanField(default=True, verbose_name="uses skills")),
                (
                    "tools",
                    models.JSONField(blank=True, default=list, verbose_name="tools on every turn"),
                ),
                (
                    "window_turns",
                    models.PositiveSmallIntegerField(
                        default=4,
                        validators=[django.core.validators.MaxValueValidator(200)],
                        verbose_name="earlier turns remembered",
                    ),
                ),
                (
                    "window_chars",
                    models.PositiveIntegerField(
                        default=15000, verbose_name="characters remembered"
                    ),
                ),
                (
                    "max_rounds",
                    models.PositiveSmallIntegerField(
                        default=12,
                        validators=[django.core.validators.MaxValueValidator(50)],
                        verbose_name="tool rounds in a turn",
                    ),
                ),
                (
                    "skills",
                    models.ManyToManyField(
                        blank=True,
                        help_text="Leave it empty for every published skill.",
                        to="skills.skill",
                        verbose_name="only these skills",
                    ),
                ),
                (
                    "chat_model",
                    models.ForeignKey(
                        blank=True,
                        help_text="Leave it empty for the model that the server's settings name.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="agents.chatmodel",
                        verbose_name="chat model",
                    ),
                ),
            ],
            options={
                "verbose_name": "agent",
                "verbose_name_plural": "agents",
                "ordering": ["name"],
            },
        ),
    ]
