from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("history", "0002_uploads_ratings_notes")]
    operations = [
        migrations.RunSQL(
            [
                "UPDATE history_turn SET number = place FROM (SELECT id AS turn,"
                " ROW_NUMBER() OVER (PARTITION BY session_id ORDER BY id) AS place"
                " FROM history_turn) AS places WHERE id = turn",
                "UPDATE history_session SET turn_count ="
                " (SELECT COUNT(*) FROM history_turn WHERE session_id = history_session.id)",
            ],
            migrations.RunSQL.noop,
        )
    ]
