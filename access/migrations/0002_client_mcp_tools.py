from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("access", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="client",
            name="mcp_tools",
            field=models.JSONField(blank=True, default=list, verbose_name="tools over MCP"),
        ),
    ]
