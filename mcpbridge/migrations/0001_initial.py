import uuid

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("access", "0002_client_mcp_tools"),
        ("history", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="McpServer",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.SlugField(max_length=30, unique=True, verbose_name="name")),
                (
                    "url",
                    models.CharField(
                        blank=True,
                        max_length=500,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^https?://[^\\s/@?#]+(/[^\\s?#]*)?\\Z", "Enter a valid URL."
                            )
                        ],
                        verbose_name="URL",
                    ),
                ),
                (
                    "genos_id",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="Instead of a URL, for a server that GenOS hosts.",
                        null=True,
                        unique=True,
                        verbose_name="GenOS server id",
                    ),
                ),
                ("encrypted_headers", models.TextField(blank=True, editable=False)),
                ("enabled", models.BooleanField(default=True, verbose_name="in use")),
                (
                    "checked_at",
                    models.DateTimeField(editable=False, null=True, verbose_name="last checked"),
                ),
                ("error", models.TextField(blank=True, editable=False, verbose_name="error")),
            ],
            options={
                "verbose_name": "MCP server",
                "verbose_name_plural": "MCP servers",
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Confirmation",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                (
                    "source",
                    models.CharField(
                        choices=[
                            ("chat", "The customer's reply"),
                            ("elicitation", "MCP elicitation"),
                            ("vouch", "Vouched for by the client"),
                            ("admin", "Staff, in the admin"),
                        ],
                        max_length=16,
                    ),
                ),
                ("tool", models.CharField(max_length=64)),
                ("arguments", models.TextField()),
                ("digest", models.CharField(db_index=True, max_length=64)),
                ("skill", models.CharField(blank=True, max_length=64)),
                ("text", models.TextField()),
                ("context", models.TextField(blank=True)),
                ("expires_at", models.DateTimeField()),
                ("used_at", models.DateTimeField(null=True)),
                ("result", models.TextField(blank=True)),
                (
                    "client",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="access.client",
                    ),
                ),
                (
                    "turn",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, to="history.turn"
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, to="access.enduser"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "started_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="started"),
                ),
                ("tool", models.CharField(max_length=64, verbose_name="tool")),
                (
                    "source",
                    models.CharField(
                        choices=[
                            ("chat", "The customer's reply"),
                            ("elicitation", "MCP elicitation"),
                            ("vouch", "Vouched for by the client"),
                            ("admin", "Staff, in the admin"),
                        ],
                        max_length=16,
                        verbose_name="confirmed by",
                    ),
                ),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("unknown", "Outcome unknown"),
                            ("succeeded", "Succeeded"),
                            ("failed", "Failed"),
                        ],
                        default="unknown",
                        max_length=16,
                        verbose_name="outcome",
                    ),
                ),
                (
                    "client",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        to="access.client",
                        verbose_name="client",
                    ),
                ),
                (
                    "confirmation",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        to="mcpbridge.confirmation",
                        verbose_name="confirmation",
                    ),
                ),
            ],
            options={
                "verbose_name": "audit entry",
                "verbose_name_plural": "audit log",
                "ordering": ["-id"],
                "permissions": [("try_tools", "Can run tools in the admin")],
                "default_permissions": ["view"],
            },
        ),
        migrations.CreateModel(
            name="RemoteTool",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "remote_name",
                    models.CharField(max_length=200, verbose_name="name on the server"),
                ),
                ("name", models.CharField(max_length=64, unique=True, verbose_name="name")),
                ("description", models.TextField(verbose_name="description")),
                ("schema", models.TextField()),
                ("annotations", models.JSONField(default=dict)),
                ("offered", models.BooleanField(default=True, verbose_name="still offered")),
                (
                    "read_only",
                    models.BooleanField(
                        default=False, verbose_name="read-only: runs without confirmation"
                    ),
                ),
                (
                    "server",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tools",
                        to="mcpbridge.mcpserver",
                    ),
                ),
            ],
            options={
                "verbose_name": "remote tool",
                "verbose_name_plural": "remote tools",
                "ordering": ["name"],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("server", "remote_name"), name="one_remote_tool"
                    )
                ],
            },
        ),
    ]
