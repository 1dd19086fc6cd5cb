"""`write_dataframe` on two local cores beside `write`, and then `check` on its files."""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

from harness import SITEMAPSMITH, measure, shop_file
from pyspark.sql import SparkSession

from sitemapsmith import check_sitemap
from sitemapsmith.spark import write_dataframe


def main(urls: int, scratch: Path) -> None:
    table = shop_file(scratch / "urls.tsv", urls)
    alone = measure(*SITEMAPSMITH, "write", table, "--gzip", "-o", scratch / "written")
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    builder = SparkSession.builder.master("local-cluster[2,1,4096]").config(
        map={
            "spark.driver.host": "127.0.0.1",
            "spark.executor.memory": "4g",
            "spark.sql.shuffle.partitions": 20,
            "spark.ui.enabled": False,
            "spark.ui.showConsoleProgress": False,
        }
    )
    with builder.getOrCreate() as spark:
        rows = spark.read.csv(str(table), sep="\t", header=True)
        start = time.perf_counter()
        result = write_dataframe(
            rows, scratch / "public", base_url="https://www.example.com/", gzip=True
        )
        wall = time.perf_counter() - start
    print(f"{result.urls:,} URLs in {len(result.files) - 1} shards")
    print(f"{wall:.0f} s wall, {wall / alone.wall:.1f}x write")
    checked = check_sitemap(scratch / "public/sitemap.xml")
    codes = [finding.code for finding in checked.findings]
    print(f"check read {checked.urls:,} URLs and found {codes}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--urls", type=int, default=10_000_000)
    with tempfile.TemporaryDirectory() as folder:
        main(**vars(parser.parse_args()), scratch=Path(folder))
