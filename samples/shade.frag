#version 450

layout(location = 0) in vec3 normal;
layout(location = 0) out vec4 color;

layout(binding = 0) uniform Lights {
    vec4 direction[2];
    vec4 tint[2];
};

void main()
{
    vec3 sum = vec3(0.0);
    for (int i = 0; i < 2; i++) {
        // The same in every round, and written twice.
        if (dot(normalize(normal), direction[i].xyz) > 0.0)
            sum += tint[i].rgb * dot(normalize(normal), direction[i].xyz);
    }
    color = vec4(sum, 1.0);
}
