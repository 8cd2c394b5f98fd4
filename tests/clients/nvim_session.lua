-- Debugs a kernel through nvim-dap with the configuration that we ship. No registry that CI uses
-- has the plug-in, so this takes a checkout of it; wavedbg must be on PATH.
--
--     nvim --clean -l tests/clients/nvim_session.lua NVIM_DAP_FOLDER PROGRAM
--
-- PROGRAM is tests/programs/editors/scale.hip, built with -g -O0.

local plugin, program = arg[1], arg[2]
vim.opt.runtimepath:append(plugin)
dofile("editors/neovim/wavedbg.lua")
local dap = require("dap")

local function await(what, is_there)
  assert(vim.wait(120000, is_there, 20), "never saw " .. what)
end

local function await_line(line)
  await("line " .. line, function()
    local session = dap.session()
    return session and session.stopped_thread_id and (session.current_frame or {}).line == line
  end)
end

local function value_of(expression)
  local result
  dap.session():evaluate({ expression = expression, context = "watch" }, function(failure, response)
    result = failure and tostring(failure) or response.result
  end)
  await(expression, function()
    return result ~= nil
  end)
  return result
end

vim.cmd.edit("tests/programs/editors/scale.hip")
local line = vim.fn.search("// multiply")
dap.toggle_breakpoint()
dap.run(vim.tbl_extend("force", dap.configurations[vim.bo.filetype][1], { program = program }))
await_line(line)
dap.clear_breakpoints()

vim.cmd.Lane(5)
await("lane 5", function()
  return value_of("item % 64") == "5"
end)
dap.step_over()
await_line(line + 1)
assert(value_of("result == 3 * item && item % 64 == 5") == "true")
dap.terminate()
print("ok")
