raise FileNotFoundError("there is no library in ./build")
