# From the root of the checkout: docker build -f deploy/Dockerfile -t pregon .
FROM python:3.11-bookworm AS build
COPY . /source
RUN python -m venv /opt/pregon \
    && /opt/pregon/bin/pip install --no-cache-dir --constraint /source/constraints.txt "/source[s3]"

FROM python:3.11-slim-bookworm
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
