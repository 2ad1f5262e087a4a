from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("otp_totp", "0001_initial"), ("workspaces", "0002_access")]

    operations = [
        migrations.CreateModel(
            name="Authenticator",
            fields=[],
            options={"proxy": True, "indexes": [], "constraints": []},
            bases=("otp_totp.totpdevice",),
        ),
    ]
