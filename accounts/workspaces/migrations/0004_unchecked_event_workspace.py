from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("workspaces", "0003_authenticator")]

    operations = [
        migrations.AlterField(
            model_name="event",
            name="workspace",
            field=models.ForeignKey(
                db_constraint=False,
                editable=False,
                on_delete=models.CASCADE,
                related_name="+",
                to="workspaces.workspace",
            ),
        ),
    ]
