import django.core.validators
import django.db.models.deletion
from django.db import migrations, models
from pgvector.django import VectorExtension

import skills.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        VectorExtension(),  # Does nothing on SQLite.
        migrations.CreateModel(
            name="Blob",
            fields=[
                ("digest", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("data", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Catalogue",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("generation", models.BigIntegerField(default=0, editable=False)),
                (
                    "embedding_model",
                    models.CharField(
                        blank=True,
                        editable=False,
                        max_length=500,
                        verbose_name="embedding model in use",
                    ),
                ),
                ("embedding_dimensions", models.PositiveIntegerField(default=0, editable=False)),
                ("embedding_floor", models.FloatField(default=0, editable=False)),
                (
                    "threshold",
                    models.FloatField(
                        blank=True,
                        help_text="Below this score no skill is claimed. Leave it empty for the default.",
                        null=True,
                        verbose_name="confidence threshold",
                    ),
                ),
            ],
            options={
                "verbose_name": "routing settings",
                "verbose_name_plural": "routing settings",
            },
        ),
        migrations.CreateModel(
            name="Skill",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "description",
                    models.TextField(
                        blank=True,
                        help_text="What the skill does, and when to use it.",
                        verbose_name="description",
                    ),
                ),
                ("examples", models.JSONField(blank=True, default=list, verbose_name="examples")),
                (
                    "body",
                    models.TextField(
                        blank=True,
                        help_text="Markdown that the model follows.",
                        verbose_name="instructions",
                    ),
                ),
                (
                    "replies",
                    models.JSONField(blank=True, default=list, verbose_name="reply templates"),
                ),
                (
                    "required_tools",
                    models.JSONField(blank=True, default=list, verbose_name="tools"),
                ),
                ("metadata", models.JSONField(blank=True, default=dict, verbose_name="metadata")),
                ("extra_frontmatter", models.TextField(blank=True)),
                ("files", models.JSONField(blank=True, default=dict, verbose_name="bundled files")),
                (
                    "name",
                    models.CharField(
                        max_length=64,
                        unique=True,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^[a-z0-9]+([-_]+[a-z0-9]+)*\\Z",
                                "Use a-z and 0-9, joined by _ or -.",
                            )
                        ],
                        verbose_name="name",
                    ),
                ),
                (
                    "retired_at",
                    models.DateTimeField(editable=False, null=True, verbose_name="retired"),
                ),
                (
                    "origin",
                    models.CharField(
                        blank=True, editable=False, max_length=100, verbose_name="shipped by"
                    ),
                ),
                ("revision", models.BigIntegerField(default=0, editable=False)),
                ("generation", models.BigIntegerField(db_index=True, default=0, editable=False)),
            ],
            options={
                "verbose_name": "skill",
                "verbose_name_plural": "skills",
                "ordering": ["name"],
                "permissions": [("publish_skill", "Can publish, restore and retire skills")],
            },
        ),
        migrations.CreateModel(
            name="SkillVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "description",
                    models.TextField(
                        blank=True,
                        help_text="What the skill does, and when to use it.",
                        verbose_name="description",
                    ),
                ),
                ("examples", models.JSONField(blank=True, default=list, verbose_name="examples")),
                (
                    "body",
                    models.TextField(
                        blank=True,
                        help_text="Markdown that the model follows.",
                        verbose_name="instructions",
                    ),
                ),
                (
                    "replies",
                    models.JSONField(blank=True, default=list, verbose_name="reply templates"),
                ),
                (
                    "required_tools",
                    models.JSONField(blank=True, default=list, verbose_name="tools"),
                ),
                ("metadata", models.JSONField(blank=True, default=dict, verbose_name="metadata")),
                ("extra_frontmatter", models.TextField(blank=True)),
                ("files", models.JSONField(blank=True, default=dict, verbose_name="bundled files")),
                ("number", models.PositiveIntegerField(verbose_name="version")),
                ("name", models.CharField(db_index=True, max_length=64, verbose_name="name")),
                ("author", models.CharField(max_length=200, verbose_name="published by")),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="published")),
                (
                    "skill",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="versions",
                        to="skills.skill",
                    ),
                ),
            ],
            options={
                "verbose_name": "skill version",
                "verbose_name_plural": "skill versions",
            },
        ),
        migrations.AddField(
            model_name="skill",
            name="indexed",
            field=models.OneToOneField(
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="skills.skillversion",
            ),
        ),
        migrations.AddField(
            model_name="skill",
            name="published",
            field=models.OneToOneField(
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="skills.skillversion",
            ),
        ),
        migrations.CreateModel(
            name="Example",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("model", models.CharField(max_length=500)),
                ("position", models.PositiveIntegerField()),
                ("text", models.TextField()),
                ("vector", skills.fields.EmbeddingField()),
                (
                    "version",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="embedded",
                        to="skills.skillversion",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="skillversion",
            constraint=models.UniqueConstraint(fields=("skill", "number"), name="one_version"),
        ),
        migrations.AddConstraint(
            model_name="example",
            constraint=models.UniqueConstraint(
                fields=("version", "model", "position"), name="one_vector"
            ),
        ),
    ]
