#version 450
// One pass into two small buffers: the colour, and whether the pixel shows the robot.
// Flat-shaded, with ambient and directional lights, base-colour textures and no shadows.
// SAPIEN fills these blocks by name, so the names and layouts are its own.

layout(constant_id = 0) const int NUM_DIRECTIONAL_LIGHTS = 0;

layout(set = 0, binding = 0) uniform CameraBuffer {
  mat4 viewMatrix;
  mat4 projectionMatrix;
  mat4 viewMatrixInverse;
  mat4 projectionMatrixInverse;
  float width;
  float height;
} cameraBuffer;

layout(set = 1, binding = 0) uniform ObjectTransformBuffer {
  mat4 modelMatrix;
} objectTransformBuffer;

layout(set = 1, binding = 1) uniform ObjectDataBuffer {
  uvec4 segmentation;
  float transparency;
  int shadeFlat;
  int onRobot;
} objectDataBuffer;

layout(set = 2, binding = 0) uniform MaterialBuffer {
  vec4 emission;
  vec4 baseColor;
  float fresnel;
  float roughness;
  float metallic;
  float transmission;
  float ior;
  float transmissionRoughness;
  int textureMask;
  int padding1;
  vec4 textureTransforms[6];
} materialBuffer;

layout(set = 2, binding = 1) uniform sampler2D colorTexture;
layout(set = 2, binding = 2) uniform sampler2D roughnessTexture;
layout(set = 2, binding = 3) uniform sampler2D normalTexture;
layout(set = 2, binding = 4) uniform sampler2D metallicTexture;
layout(set = 2, binding = 5) uniform sampler2D emissionTexture;
layout(set = 2, binding = 6) uniform sampler2D transmissionTexture;

struct PointLight { vec4 position; vec4 emission; };
struct DirectionalLight { vec4 direction; vec4 emission; };
struct SpotLight { vec4 position; vec4 direction; vec4 emission; };

layout(set = 3, binding = 0) uniform SceneBuffer {
  vec4 ambientLight;
  DirectionalLight directionalLights[3];
  SpotLight spotLights[10];
  PointLight pointLights[10];
  SpotLight texturedLights[1];
} sceneBuffer;

layout(location = 0) in vec3 inPosition;
layout(location = 1) in vec2 inUV;

layout(location = 0) out vec4 outColor;
layout(location = 1) out vec4 outRobot;

const float PI = 3.14159265;

// Cook-Torrance with a GGX lobe and Schlick's terms, as in SAPIEN's own shaders.
vec3 gloss(vec3 normal, vec3 toLight, vec3 toEye, float lit, vec3 headOn) {
  vec3 halfway = normalize(toLight + toEye);
  float roughness = materialBuffer.roughness;
  float spread = roughness * roughness * roughness * roughness;
  float aligned = dot(normal, halfway);
  float lobe = aligned * aligned * (spread - 1) + 1;
  float k = (roughness + 1) * (roughness + 1) / 8;
  float masking = mix(max(dot(normal, toEye), 0), 1, k) * mix(lit, 1, k);
  float grazing = 1 - dot(toEye, halfway);
  vec3 reflected = mix(headOn, vec3(1), grazing * grazing * grazing * grazing * grazing);
  return reflected * (spread / max(4 * PI * lobe * lobe * masking, 1e-6));
}

void main() {
  vec3 albedo = materialBuffer.baseColor.rgb;
  if ((materialBuffer.textureMask & 1) != 0) {
    albedo = textureLod(colorTexture, inUV, 0).rgb;
  }
  // The face's own normal. Going through tangents gives NaN for a mesh without UVs, and then
  // every light is silently ignored.
  vec3 normal = normalize(cross(dFdy(inPosition), dFdx(inPosition)));
  vec3 toEye = normalize(cameraBuffer.viewMatrixInverse[3].xyz - inPosition);
  vec3 matte = albedo * ((1 - materialBuffer.metallic) / PI);
  vec3 headOn = mix(vec3(0.08 * materialBuffer.fresnel), albedo, materialBuffer.metallic);

  vec3 color = materialBuffer.emission.rgb + sceneBuffer.ambientLight.rgb * albedo;
  for (int i = 0; i < NUM_DIRECTIONAL_LIGHTS; ++i) {
    vec3 toLight = -sceneBuffer.directionalLights[i].direction.xyz;
    float lit = max(dot(normal, toLight), 0);
    vec3 reflected = matte;
    // Without a specular part the gloss is far below one colour level, and a tenth of the cost.
    if (materialBuffer.fresnel + materialBuffer.metallic > 0) {
      reflected += gloss(normal, toLight, toEye, lit, headOn);
    }
    color += sceneBuffer.directionalLights[i].emission.rgb * lit * reflected;
  }
  outColor = vec4(pow(color, vec3(1 / 2.2)), 1);
  outRobot = vec4(vec3(objectDataBuffer.onRobot), 1);
}
