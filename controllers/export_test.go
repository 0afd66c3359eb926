package controllers

// Slim lets the specs' cache drop what the manager's does.
var Slim = slim
