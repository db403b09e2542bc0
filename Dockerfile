FROM python:3.11-slim-bookworm

# git is for code memory's repositories.
RUN apt-get update && apt-get install -y --no-install-recommends git && rm -rf /var/lib/apt/lists/* \
    && useradd --system --create-home openmemo && install -d -m 700 -o openmemo /data /cache

COPY . /opt/openmemo
RUN PIP_NO_CACHE_DIR=1 python /opt/openmemo/scripts/install.py embedded

USER openmemo
ENV PATH=/opt/openmemo/.venv/bin:$PATH OPENMEMO_HOME=/data OPENMEMO_CACHE=/cache HF_HOME=/cache/downloads
VOLUME ["/data", "/cache"]
EXPOSE 8080
HEALTHCHECK --start-period=15m CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/ready')"]
ENTRYPOINT ["openmemo"]
CMD ["serve", "--host", "0.0.0.0"]
