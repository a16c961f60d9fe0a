# automl for storage/compose.yaml. The context is the root of the repository.
FROM python:3.14-slim
COPY pyproject.toml constraints.txt README.md /source/
COPY automl /source/automl
COPY studies /source/studies
RUN pip install --no-cache-dir --constraint /source/constraints.txt /source && useradd --create-home automl
USER automl
WORKDIR /home/automl
ENTRYPOINT ["automl"]
