"""The view builders: functions from an `InspectionContext` and a `ViewRequest` to a `ViewResult`."""
