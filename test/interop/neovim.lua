-- Has CodeCompanion run one background task: nvim -l neovim.lua PLUGINS SETUP.
vim.opt.runtimepath:append(vim.split(arg[1], ","))
assert(loadstring(arg[2]))()

local chat = require("codecompanion").chat()

local function tell(line)
  io.stdout:write(line, "\n")
  io.stdout:flush()
end

local function shows(pattern)
  local text
  local found = vim.wait(20000, function()
    text = table.concat(vim.api.nvim_buf_get_lines(chat.bufnr, 0, -1, false), "\n")
    return text:find(pattern) ~= nil
  end, 20)
  tell(text)
  assert(found, "the buffer never showed " .. pattern)
end

assert(vim.wait(20000, function()
  return chat.acp_connection and chat.acp_connection.session_id ~= nil
end, 20), "no session")
vim.api.nvim_buf_set_lines(chat.bufnr, -1, -1, false, { "build it" })
chat:submit()
shows("Accept")
vim.api.nvim_feedkeys("g2", "mx", false)
shows("Now I wait")
tell("report")
shows("linking")
tell("finish")
shows("It is built")
chat:close()
