from django.urls import path

from observability import health

urlpatterns = [path("healthz", health.healthz), path("readyz", health.readyz)]
