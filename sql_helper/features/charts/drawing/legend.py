"""The names by which a chart's colours are told apart."""

from sql_helper.features.charts.drawing.labels import labels_for
from sql_helper.features.charts.panels import panels
from sql_helper.features.charts.series import Data


def legend_labels(data: Data) -> dict[str, str]:
    """By series. Where each panel names its own measure, a category keeps one colour through them all."""
    if not data.split_name or len(panels(data)) == 1:
        return labels_for(data.series)
    labels = labels_for(dict.fromkeys(data.split_of.values()))
    return {name: labels[split] for name, split in data.split_of.items()}
