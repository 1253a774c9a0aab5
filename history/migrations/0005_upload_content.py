import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("history", "0004_search_and_access_log")]

    operations = [
        migrations.CreateModel(
            name="UploadContent",
            fields=[
                (
                    "upload",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="content",
                        serialize=False,
                        to="history.upload",
                    ),
                ),
                ("text", models.TextField()),
                ("data", models.BinaryField(null=True)),
            ],
            options={"default_permissions": ()},
        ),
        migrations.RunSQL(
            "INSERT INTO history_uploadcontent (upload_id, text, data)"
            " SELECT id, text, data FROM history_upload"
        ),
        migrations.RemoveField(model_name="upload", name="data"),
        migrations.RemoveField(model_name="upload", name="text"),
    ]
