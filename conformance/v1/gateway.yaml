# The server against which samples.yaml holds. The check never calls a provider.
privacy:
  forbidden_values: [Project Nightjar]
gateway:
  upstream_profiles:
    chat: {protocol: openai-chat, base_url: "https://provider.example/v1"}
    responses: {protocol: openai-responses, base_url: "https://provider.example/v1"}
    messages: {protocol: anthropic-messages, base_url: "https://provider.example/v1"}
    vision: {protocol: openai-chat, base_url: "https://provider.example/v1", unchecked: [media]}
    small: {protocol: openai-chat, base_url: "https://provider.example/v1", context_window_tokens: 100, max_output_tokens: 90}
    any:
      protocol: [openai-chat, openai-responses, anthropic-messages]
      base_url: https://provider.example/v1
