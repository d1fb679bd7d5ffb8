"""An analyst's spreadsheet export: a title, semicolons, decimal commas, and a subject column."""

import tempfile
from pathlib import Path

import pandas as pd

from tlda import TransferLDA, evaluate, read_table

sheet = pd.read_csv(Path(__file__).with_name("sites.csv")).rename(columns=str.capitalize)
sheet.insert(0, "Subject", [f"S{row:03}" for row in sheet.index])
sheet.loc[::7, "Diagnosis"] = sheet["Diagnosis"].str.upper()

with tempfile.TemporaryDirectory() as folder:
    export = Path(folder, "export.csv")
    text = "Marker study, all sites\n\n" + sheet.to_csv(sep=";", decimal=",", index=False)
    export.write_text(text, encoding="utf-8-sig")
    table = read_table(export, label="diagnosis", domain="site")
print(table.summary(), *table.notes)

results = evaluate(table.X, table.y, table.sample_domain, dimensions=[40], splits=10)
clinic = results[results["target"] == "clinic"]
print(
    clinic[["method", "balanced_accuracy", "balanced_accuracy_se"]].round(2).to_string(index=False)
)

model = TransferLDA(target="clinic").fit(table.X, table.y, sample_domain=table.sample_domain)
print("Weights for the clinic:", {site: round(w, 2) for site, w in model.weights_.items()})
