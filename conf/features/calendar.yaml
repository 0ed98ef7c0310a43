# The weekday, hour and month of dataset.time, where the target follows them.
calendar:
  _target_: outfold.features.calendar.Calendar
