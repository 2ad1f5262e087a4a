from django.urls import re_path

from campaigns.links import redirecting, tokens

_ROUTE = rf"^l/(?:(?P<packed>[A-Za-z0-9_-]+)/)?(?P<token>[A-Za-z0-9]{{{tokens.LENGTH}}})/?$"

urlpatterns = [re_path(_ROUTE, redirecting.follow, name="tracked_link")]
