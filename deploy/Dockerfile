# From the repository's root: docker build --tag moothall --file deploy/Dockerfile .
FROM python:3.11-slim AS build
WORKDIR /build
COPY LICENSE README.md pyproject.toml requirements-dev.txt ./
COPY src src
RUN python3 -m venv /opt/moothall \
 && /opt/moothall/bin/pip install --no-cache-dir --constraint requirements-dev.txt ".[postgres,telemetry]"

FROM python:3.11-slim
RUN apt-get update \
 && apt-get install --yes --no-install-recommends git \
 && rm -rf /var/lib/apt/lists/* \
 && git config --system safe.directory /project \
 && useradd --uid 10001 --create-home moothall \
 && install -d -o moothall -g moothall -m 700 /data
COPY --from=build /opt/moothall /opt/moothall
# SQLite's temporary files grow as large as the database, and compose.yaml keeps /tmp in memory.
ENV PATH=/opt/moothall/bin:$PATH MOOTHALL_DB=/data/moothall.db SQLITE_TMPDIR=/data
USER 10001
WORKDIR /project
VOLUME /data
EXPOSE 8787
ENTRYPOINT ["moothall"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8787", "--auth"]
