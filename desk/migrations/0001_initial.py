import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        ("history", "0004_search_and_access_log"),
    ]

    operations = [
        migrations.CreateModel(
            name="FailedLogins",
            fields=[
                ("key", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("count", models.PositiveIntegerField(default=0)),
                ("last_at", models.DateTimeField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Heartbeat",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="InboxItem",
            fields=[
                (
                    "turn",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="inbox_item",
                        serialize=False,
                        to="history.turn",
                    ),
                ),
                (
                    "reason",
                    models.CharField(
                        choices=[
                            ("rating", "Rated bad"),
                            ("error", "Ended in an error"),
                            ("no_skill", "Got no skill"),
                            ("close", "Close call"),
                        ],
                        max_length=8,
                    ),
                ),
                ("wording", models.BigIntegerField()),
                ("nearest", models.CharField(max_length=64)),
                ("is_done", models.BooleanField(default=False)),
            ],
            options={
                "verbose_name": "message to look at",
                "verbose_name_plural": "what to fix next",
                "default_permissions": ["view", "change"],
                "indexes": [
                    models.Index(fields=["is_done", "turn"], name="inbox_in_order"),
                    models.Index(fields=["reason", "is_done", "turn"], name="inbox_by_reason"),
                    models.Index(fields=["wording"], name="inbox_by_wording"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Role",
            fields=[
                ("name", models.CharField(max_length=20, primary_key=True, serialize=False)),
                ("granted", models.JSONField(default=list)),
                (
                    "group",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="auth.group",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("measure", models.CharField(max_length=16)),
                ("day", models.DateField()),
                ("key", models.CharField(max_length=64)),
                ("amount", models.BigIntegerField()),
            ],
            options={
                "default_permissions": (),
                "indexes": [models.Index(fields=["key", "day"], name="tallies_of_a_skill")],
                "constraints": [
                    models.UniqueConstraint(fields=("measure", "day", "key"), name="one_tally")
                ],
            },
        ),
    ]
