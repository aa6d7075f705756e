# Any Debian-based image with Python 3.11 or later.
ARG BASE=python:3.13-slim-trixie

FROM ${BASE} AS build
COPY . /source
RUN python3 -m venv /opt/sql-helper && /opt/sql-helper/bin/pip install --no-cache-dir /source

FROM ${BASE}
RUN useradd --uid 10001 --create-home sql-helper
COPY --from=build /opt/sql-helper /opt/sql-helper
ENV PATH=/opt/sql-helper/bin:$PATH
# By number, so that Kubernetes can tell that it is not root.
USER 10001
WORKDIR /home/sql-helper
EXPOSE 8000
# http.client, since urllib would send this through any proxy in the environment.
HEALTHCHECK --interval=15s --timeout=5s --start-period=15s CMD ["python3", "-c", \
    "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["sql-helper", "--http", "0.0.0.0:8000"]
