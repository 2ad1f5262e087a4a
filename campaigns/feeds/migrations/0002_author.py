from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("feeds", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="feed",
            name="author",
            field=models.CharField(blank=True, db_default="", max_length=220),
        ),
    ]
