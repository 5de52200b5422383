# Neo4j and graphstack in containers. From the project's folder:
#
#   export NEO4J_PASSWORD=...   # eight characters or more; fixed by the first start
#   docker compose -f docker/compose.yaml run --rm graphstack run cora
name: graphstack

services:
  neo4j:
    image: neo4j:5.26.29
    environment:
      NEO4J_AUTH: neo4j/${NEO4J_PASSWORD:?set NEO4J_PASSWORD to eight characters or more}
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_client_allow__telemetry: "false"
      NEO4J_dbms_security_http__static__content__security__policy__header: "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; font-src 'self' data:; connect-src 'self' ws://127.0.0.1:* ws://localhost:* http://127.0.0.1:* http://localhost:*; base-uri 'none'; object-src 'none'; frame-ancestors 'none'"
      NEO4J_db_tx__log_rotation_retention__policy: keep_none
      NEO4J_server_memory_heap_max__size: 2g
    ports:
      - 127.0.0.1:7474:7474
      - 127.0.0.1:7687:7687
    volumes:
      - data:/data
    healthcheck:
      test: [CMD, wget, --quiet, --output-document=/dev/null, "http://localhost:7474"]
      interval: 3s
      retries: 40

  graphstack:
    profiles: [command]  # so that `up` starts Neo4j alone
    build:
      context: ..
      dockerfile: docker/Dockerfile
    environment:
      NEO4J_URI: bolt://neo4j:7687
      NEO4J_USERNAME: neo4j
      NEO4J_PASSWORD: ${NEO4J_PASSWORD}
    volumes:
      - ${GRAPHSTACK_FILES:-..}:/files
      - cache:/cache  # compiled kernels, and the finished parts of experiments
    depends_on:
      neo4j:
        condition: service_healthy

volumes:
  cache:
  data:
