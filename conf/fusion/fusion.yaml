name: fusion
