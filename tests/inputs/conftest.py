import os

import pytest
import sqlalchemy as sa


@pytest.fixture
def empty_sqlite(tmp_path):
    return f"sqlite:///{tmp_path / 'empty.db'}"


@pytest.fixture
def empty_postgres():
    return new_database(os.environ["SITEMAPSMITH_TEST_POSTGRES"])


@pytest.fixture
def empty_mariadb():
    """Its server's own zone is nine hours ahead of UTC."""
    return new_database(os.environ["SITEMAPSMITH_TEST_MYSQL"])


def new_database(server):
    name = f"test_{os.urandom(6).hex()}"
    engine = sa.create_engine(server, isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
    engine.dispose()
    return str(engine.url.set(database=name))
