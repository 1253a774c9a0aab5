from typing import Any

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import history.models


def index_terms(apps: Any, schema_editor: Any) -> None:
    if schema_editor.connection.vendor == "postgresql":
        # A search reads the pending list again for each block, so it is kept short.
        schema_editor.execute(
            "CREATE INDEX search_terms ON history_searchentry USING gin (terms)"
            " WITH (gin_pending_list_limit = 512)"
        )


class Migration(migrations.Migration):
    dependencies = [
        ("history", "0003_number_turns"),
    ]

    operations = [
        migrations.CreateModel(
            name="DisclosedRows",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("keys", models.TextField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Disclosure",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "at",
                    models.DateTimeField(
                        db_index=True, default=django.utils.timezone.now, verbose_name="time"
                    ),
                ),
                (
                    "staff",
                    models.CharField(db_index=True, max_length=150, verbose_name="member of staff"),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("view", "Viewed"),
                            ("file", "Downloaded a file"),
                            ("csv", "Exported as CSV"),
                            ("jsonl", "Exported as JSON Lines"),
                        ],
                        max_length=8,
                        verbose_name="what was done",
                    ),
                ),
                ("model", models.CharField(max_length=100, verbose_name="kind of record")),
                ("unmasked", models.BooleanField(verbose_name="unmasked")),
                ("count", models.PositiveIntegerField(default=0, verbose_name="records")),
            ],
            options={
                "verbose_name": "access log entry",
                "verbose_name_plural": "access log",
                "default_permissions": ["view"],
            },
        ),
        migrations.CreateModel(
            name="SearchEntry",
            fields=[
                (
                    "turn",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="entry",
                        serialize=False,
                        to="history.turn",
                    ),
                ),
                ("terms", history.models.TermsField()),
                ("masked", models.TextField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AlterModelOptions(
            name="turn",
            options={
                "ordering": ["session_id", "number"],
                "permissions": [("export_turn", "Can export conversations")],
                "verbose_name": "turn",
                "verbose_name_plural": "turns",
            },
        ),
        migrations.AddField(
            model_name="turn",
            name="filed",
            field=models.BooleanField(db_default=False, editable=False),
        ),
        migrations.AddIndex(
            model_name="turn",
            index=models.Index(
                condition=models.Q(("filed", False)), fields=["id"], name="unfiled_turns"
            ),
        ),
        migrations.AddField(
            model_name="disclosedrows",
            name="disclosure",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="batches",
                to="history.disclosure",
            ),
        ),
        migrations.RunPython(index_terms, migrations.RunPython.noop),
    ]
