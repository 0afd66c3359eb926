greeting: hello
# With an image, the chart runs a Deployment.
image: ""
# With a password, the chart gives a different result each time.
generatePassword: false
