"""What all the other packages use: errors, arguments, devices and this process's rank."""
