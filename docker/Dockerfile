# From the project's root: docker build -f docker/Dockerfile -t seaglint .
FROM python:3.11-slim-bookworm AS build
# For example "[cameras]".
ARG EXTRAS=""
WORKDIR /source
COPY pyproject.toml README.md ./
COPY seaglint seaglint
RUN python -m venv /opt/seaglint \
    && /opt/seaglint/bin/pip install --no-cache-dir ".${EXTRAS}"

FROM python:3.11-slim-bookworm
COPY --from=build /opt/seaglint /opt/seaglint
ENV PATH=/opt/seaglint/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/seaglint
RUN useradd --uid 10001 --user-group --no-log-init --home-dir /var/lib/seaglint seaglint \
    && install -d -o seaglint -g seaglint /var/cache/seaglint /var/lib/seaglint
USER 10001:10001
WORKDIR /var/lib/seaglint
RUN seaglint compile

# Numba reads its cache only where it can also write, and compiles again on another model of processor.
# A new volume starts with the kernels compiled above, and stays writable under a read-only root.
VOLUME ["/var/cache/seaglint", "/var/lib/seaglint"]

# Docker reserves exit code 2, which `status` uses for a blind sensor.
HEALTHCHECK --interval=15s --timeout=10s --start-period=180s --retries=2 \
    CMD ["sh", "-c", "seaglint status || exit 1"]
ENTRYPOINT ["seaglint"]
CMD ["run", "/etc/seaglint/seaglint.toml"]
