"""Saves a workbook as an HR team might send it. Usage: hr_workbook.py FILE"""

import sys

from openpyxl import Workbook

ROWS: list[list[str | float]] = [
    ["2027년 연차 현황"],
    [],
    ["사번", "성명", "부서", "연차"],
    ["007", "김민아", "정산", 15.5],
    ["012", "이철수", "개발", 17],
]


def main(path: str) -> None:
    workbook = Workbook()
    for row in ROWS:
        workbook.worksheets[0].append(row)
    workbook.save(path)


if __name__ == "__main__":
    main(sys.argv[1])
