-- wavedbg for nvim-dap. Load it from init.lua with dofile().

local dap = require("dap")

dap.adapters.wavedbg = { type = "executable", command = "wavedbg", args = { "-q", "-i=dap" } }

vim.filetype.add({ extension = { hip = "cpp" } })
dap.configurations.cpp = dap.configurations.cpp or {}
table.insert(dap.configurations.cpp, {
  name = "wavedbg",
  type = "wavedbg",
  request = "launch",
  program = function()
    return vim.fn.input("Program or launch file: ", vim.fn.getcwd() .. "/", "file")
  end,
  cwd = "${workspaceFolder}",
})

vim.api.nvim_create_user_command("Lane", function(command)
  local session = assert(dap.session(), "No debug session")
  session:request("wavedbg/selectLane", { lane = tonumber(command.args) }, function(failure)
    if failure then
      vim.notify(tostring(failure), vim.log.levels.ERROR)
    end
  end)
end, { nargs = 1, desc = "Show another lane of the current wave" })
