"""What reading registers."""

from debate.hookspecs import hookimpl


@hookimpl
def debate_readers() -> dict[str, str]:
    return {
        "json": "debate.reading.json_files:JSONReader",
        "csv": "debate.reading.csv_files:CSVReader",
        "excel": "debate.reading.excel_files:ExcelReader",
        "parquet": "debate.reading.parquet_files:ParquetReader",
    }
