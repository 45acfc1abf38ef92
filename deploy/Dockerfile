# Build from the project's root: docker build -f deploy/Dockerfile -t flawline .
# Add --build-arg GPU=1 for ONNX Runtime's CUDA build.
FROM python:3.14-slim-bookworm AS build
ENV UV_PROJECT_ENVIRONMENT=/opt/flawline UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1 UV_PYTHON_DOWNLOADS=never
RUN pip install --no-cache-dir uv==0.14.1
WORKDIR /source
COPY pyproject.toml uv.lock ./
RUN uv sync --locked --no-dev --no-install-project
COPY . .
RUN uv sync --locked --no-dev --no-editable
ARG GPU=
# The two builds of ONNX Runtime have the same files, so the CPU one must go first.
RUN if [ -n "$GPU" ]; then \
      uv pip uninstall --python /opt/flawline onnxruntime && \
      uv pip install --python /opt/flawline "onnxruntime-gpu[cuda,cudnn]"; \
    fi

FROM python:3.14-slim-bookworm
# A new volume takes its owner from the folder that it covers.
RUN groupadd --gid 10001 flawline && \
    useradd --uid 10001 --gid 10001 --home-dir /home/flawline --no-create-home flawline && \
    install -d -o 10001 -g 10001 -m 750 /home/flawline /line /secrets/line /secrets/grafana
COPY --from=build /opt/flawline /opt/flawline
ENV PATH=/opt/flawline/bin:$PATH HOME=/home/flawline
USER 10001:10001
WORKDIR /line
CMD ["flawline", "run", "line.toml"]
