"""The main window, with its menus, navigation rail and status bar."""
