"""The dialogs for import, export, labels, settings, reports, backups and keyboard shortcuts."""
