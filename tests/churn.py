"""The names and the rows of the study that the fixture `churn_study` trains."""

from tests.support import customers

MARKUP = "<img src=x onerror=window.hacked=1></script>"
NAME, COLUMN, LABEL = f"churn {MARKUP}", f"plan {MARKUP}", f"=Yes {MARKUP}"
LIMIT = 20_000


def table(rows, seed):
    return customers(rows, seed).drop(columns="spend").replace({"Yes": LABEL}).rename(columns={"plan": COLUMN})
