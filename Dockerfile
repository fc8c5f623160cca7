FROM python:3.11-slim AS build
RUN python -m venv /opt/studio
COPY requirements.txt /source/
RUN /opt/studio/bin/pip install --no-cache-dir --require-hashes --no-deps -r /source/requirements.txt
COPY . /source
RUN /opt/studio/bin/pip install --no-cache-dir --no-deps /source

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home studio && install -d -o studio -g studio -m 700 /data
COPY --from=build /opt/studio /opt/studio
ENV PATH=/opt/studio/bin:$PATH PYTHONUNBUFFERED=1 STUDIO_DATA_DIR=/data
USER studio
WORKDIR /data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["process-studio"]
CMD ["serve", "--host", "0.0.0.0"]
