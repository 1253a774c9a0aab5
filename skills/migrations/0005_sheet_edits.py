from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("skills", "0004_question_origin"),
    ]

    operations = [
        migrations.AddField(
            model_name="skill",
            name="sheet_edits",
            field=models.JSONField(default=dict, editable=False),
        ),
    ]
