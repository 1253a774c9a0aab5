import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("access", "0002_client_mcp_tools"),
        ("history", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Note",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("text", models.TextField(verbose_name="text")),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="written"),
                ),
            ],
            options={
                "verbose_name": "memory note",
                "verbose_name_plural": "memory notes",
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Rating",
            fields=[
                (
                    "turn",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="history.turn",
                    ),
                ),
                (
                    "score",
                    models.SmallIntegerField(
                        choices=[(1, "Good"), (-1, "Bad")], verbose_name="rating"
                    ),
                ),
                ("comment", models.TextField(blank=True, max_length=2000, verbose_name="comment")),
                ("rated_at", models.DateTimeField(auto_now=True, verbose_name="rated")),
            ],
            options={
                "verbose_name": "rating",
                "verbose_name_plural": "ratings",
            },
        ),
        migrations.CreateModel(
            name="Upload",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=255, verbose_name="name")),
                ("size", models.PositiveIntegerField(verbose_name="bytes")),
                ("digest", models.CharField(max_length=64, verbose_name="SHA-256")),
                ("length", models.PositiveIntegerField(verbose_name="characters")),
                ("pages", models.PositiveIntegerField(verbose_name="pages")),
                ("refusal", models.TextField(blank=True, verbose_name="why it was refused")),
                (
                    "created_at",
                    models.DateTimeField(
                        db_index=True, default=django.utils.timezone.now, verbose_name="received"
                    ),
                ),
                ("preview", models.TextField()),
                ("opening", models.TextField()),
                ("closing", models.TextField()),
                ("text", models.TextField(verbose_name="text")),
                ("data", models.BinaryField(null=True)),
            ],
            options={
                "verbose_name": "upload",
                "verbose_name_plural": "uploads",
                "ordering": ["id"],
            },
        ),
        migrations.AlterModelOptions(
            name="session",
            options={
                "permissions": [
                    ("chat", "Can chat on the chat page"),
                    ("watch", "Can watch turns live"),
                    ("view_numbers", "Can see personal numbers unmasked"),
                ],
                "verbose_name": "session",
                "verbose_name_plural": "sessions",
            },
        ),
        migrations.AlterModelOptions(
            name="turn",
            options={
                "ordering": ["session_id", "number"],
                "verbose_name": "turn",
                "verbose_name_plural": "turns",
            },
        ),
        migrations.RemoveIndex(
            model_name="turn",
            name="turns_in_order",
        ),
        migrations.AddField(
            model_name="session",
            name="title",
            field=models.CharField(blank=True, db_default="", max_length=200, verbose_name="title"),
        ),
        migrations.AddField(
            model_name="session",
            name="turn_count",
            field=models.PositiveIntegerField(default=0, verbose_name="turns"),
        ),
        migrations.AddField(
            model_name="turn",
            name="number",
            field=models.PositiveIntegerField(default=1, verbose_name="number"),
        ),
        migrations.AddField(
            model_name="turn",
            name="sources",
            field=models.TextField(db_default=""),
        ),
        migrations.AlterField(
            model_name="step",
            name="kind",
            field=models.CharField(
                choices=[
                    ("route", "Routing"),
                    ("model", "Model call"),
                    ("tool", "Tool call"),
                    ("stage", "Draft or critique"),
                ],
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="turn",
            name="error",
            field=models.TextField(db_default="", verbose_name="error"),
        ),
        migrations.AlterField(
            model_name="turn",
            name="skill",
            field=models.CharField(db_default="", max_length=64, verbose_name="skill"),
        ),
        migrations.AlterField(
            model_name="turn",
            name="started_at",
            field=models.DateTimeField(
                db_index=True, default=django.utils.timezone.now, verbose_name="asked"
            ),
        ),
        migrations.AddIndex(
            model_name="turn",
            index=models.Index(fields=["session", "number"], name="turns_in_order"),
        ),
        migrations.AddField(
            model_name="note",
            name="user",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="notes",
                to="access.enduser",
                verbose_name="customer",
            ),
        ),
        migrations.AddField(
            model_name="upload",
            name="session",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="uploads",
                to="history.session",
                verbose_name="session",
            ),
        ),
        migrations.AddField(
            model_name="upload",
            name="turn",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="uploads",
                to="history.turn",
                verbose_name="turn",
            ),
        ),
        migrations.AddIndex(
            model_name="upload",
            index=models.Index(fields=["session", "id"], name="uploads_in_order"),
        ),
        migrations.AddIndex(
            model_name="upload",
            index=models.Index(fields=["session", "digest"], name="uploads_by_content"),
        ),
        migrations.AddIndex(
            model_name="upload",
            index=models.Index(
                condition=models.Q(("turn", None)), fields=["session"], name="waiting_uploads"
            ),
        ),
    ]
