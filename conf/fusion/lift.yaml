name: lift
