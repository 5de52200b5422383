# The graphstack command, for use with a Neo4j that NEO4J_URI names. Build from the project's folder:
#   docker build -f docker/Dockerfile -t graphstack .
FROM python:3.11-slim-bookworm

# Java is for the jar engines alone.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends default-jre-headless \
    && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml README.md LICENSE /source/
COPY graphstack /source/graphstack
COPY cypher /source/cypher
COPY loaders /source/loaders
RUN pip install --no-cache-dir /source && rm -rf /source

# The entry point starts as root, and becomes the owner of /files before it runs graphstack.
COPY docker/entrypoint.py /entrypoint.py
RUN install -d -o 1000 -g 1000 /files && install -d -m 1777 /cache
ENV GRAPHSTACK_CACHE=/cache
WORKDIR /files
ENTRYPOINT ["python", "-I", "/entrypoint.py", "graphstack"]
CMD ["--help"]
