"""Prints each employee's days of leave as a recompute file. Usage: leave.py YEAR wrong|right

The policy: 15 days, one more for every two full years of service after the first, and 25 at most.
"""

import csv
import sys
from datetime import date
from pathlib import Path


def calendar_years(hired: date, today: date) -> int:
    """The mistake: someone hired in November has a year of service by January."""
    return today.year - hired.year


def full_years(hired: date, today: date) -> int:
    before_anniversary = (today.month, today.day) < (hired.month, hired.day)
    return today.year - hired.year - before_anniversary


def days(years: int) -> int:
    return 0 if years < 1 else min(15 + (years - 1) // 2, 25)


def main(year: int, rule: str) -> None:
    service = {"wrong": calendar_years, "right": full_years}[rule]
    totals = csv.writer(sys.stdout)
    totals.writerow(["account", "subject", "total", "unit"])
    with Path(__file__).with_name("employees.csv").open(newline="", encoding="utf-8") as employees:
        for row in csv.DictReader(employees):
            years = service(date.fromisoformat(row["hired"]), date(year, 1, 1))
            totals.writerow([row["employee"], f"leave:{year}", days(years), "days"])


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2])
