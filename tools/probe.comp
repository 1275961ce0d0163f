// Compiles only with a glslc that is recent enough for every shader of the library.
#version 450
#extension GL_NV_cooperative_matrix2 : require

void main() {}
