name: timonel
description: Runs Timonel's gates before each turn, and its audit before each write or command.
