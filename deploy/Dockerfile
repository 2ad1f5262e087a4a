# From the root of the checkout: docker build -f deploy/Dockerfile -t pregon .
FROM python:3.11-trixie AS build
COPY . /source
RUN python -m venv /opt/pregon \
    && /opt/pregon/bin/pip install --no-cache-dir --constraint /source/constraints.txt "/source[s3]"

FROM python:3.11-slim-trixie
# For `pregon backup` and `restore`. They need a client as new as the server; trixie has 17.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends postgresql-client-17 \
    && rm -r /var/lib/apt/lists/*
RUN useradd --uid 10001 --create-home --home-dir /var/lib/pregon pregon
COPY --from=build /opt/pregon /opt/pregon
ENV PATH=/opt/pregon/bin:$PATH \
    PREGON_HOME=/var/lib/pregon \
    PREGON_LISTEN=0.0.0.0 \
    PYTHONUNBUFFERED=1
USER pregon
WORKDIR /var/lib/pregon
EXPOSE 8000
ENTRYPOINT ["pregon"]
CMD ["run", "web"]
