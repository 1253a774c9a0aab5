FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/skilldesk \
    && /opt/skilldesk/bin/pip install --no-cache-dir --constraint /source/requirements.txt /source

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home skilldesk \
    && install --directory --owner skilldesk /data /cache
COPY --from=build /opt/skilldesk /opt/skilldesk
ENV PATH=/opt/skilldesk/bin:$PATH PYTHONUNBUFFERED=1 \
    HOST=0.0.0.0 SKILLDESK_HOME=/data SKILLDESK_CACHE=/cache
USER 10001
WORKDIR /data
EXPOSE 5555
CMD ["skilldesk", "serve"]
